-- The checks, causes before their effects.
SELECT json_build_object(
    'items', json_agg(json_build_object('name', name, 'ok', ok, 'detail', detail) ORDER BY ordinality),
    'next', NULL)
FROM dsched.health() WITH ORDINALITY
