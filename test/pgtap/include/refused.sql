-- Passes if the call raises an error that, as "SQLSTATE: message | detail | hint", is LIKE the pattern.
CREATE FUNCTION refused(call text, pattern text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
    hint text;
BEGIN
    EXECUTE 'SELECT ' || call;
    RETURN fail(call || ' is refused');
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
    RETURN alike(SQLSTATE || ': ' || concat_ws(' | ', SQLERRM, nullif(detail, ''), nullif(hint, '')), pattern,
                 call || ' is refused');
END
$$;
