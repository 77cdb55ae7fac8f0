-- A piece of a log.  Its every line ends with a newline, so the last field is empty.
SELECT json_build_object('attempt', attempt, 'lines', fields[:cardinality(fields) - 1], 'next_offset', next_offset,
                         'has_more', has_more, 'is_complete', is_complete)
FROM dsched.read_log($1::bigint, $2::text, $3::int, $4::bigint), string_to_array(content, E'\n') AS fields
