-- Each task passes a value to the next, so the table holds 42 only if all three ran, in order.
CREATE EXTENSION dsched;
CREATE TABLE answers (answer int);
CREATE ROLE visitor LOGIN PASSWORD 'visitor' IN ROLE postgres;

SELECT FROM dsched.define_process('pipeline', ARRAY[
    dsched.task('shell', dsched.shell('echo "{\"six\": $((2 * 3))}" > "$DSCHED_OUTPUT"')),
    dsched.task('python', dsched.python('print("${setValue(product=%d)}" % (int("${six}") * 7))'), after => '{shell}'),
    dsched.task('sql', dsched.sql('INSERT INTO answers VALUES (${product}::int)'), after => '{python}')
]);
