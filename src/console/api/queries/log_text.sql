-- A log as a file.  The limit is above the default of dsched.max_log_size.
SELECT content || CASE WHEN has_more THEN format(E'[dsched: the log goes on at offset=%s]\n', next_offset) ELSE '' END
FROM dsched.read_log($1::bigint, $2::text, $3::int, $4::bigint, max_bytes => 16 * 1024 * 1024)
