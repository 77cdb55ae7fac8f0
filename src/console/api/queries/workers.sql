-- All the workers that the visitor may use.
SELECT json_build_object('items', coalesce(json_agg(item ORDER BY name), '[]'), 'next', NULL)
FROM (SELECT name, state, running, slots, address, groups, since, detail FROM dsched.workers) AS item
