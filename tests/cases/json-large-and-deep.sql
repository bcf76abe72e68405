-- Documents above 64 KiB have wider offsets and hold more in their entries; 100 levels are allowed.
-- servers: mysql57 mysql80 mysql84 mysql96
CREATE TABLE docs (id INT PRIMARY KEY, j JSON);
INSERT INTO docs VALUES
  (1, JSON_OBJECT('pad', REPEAT('é', 40000), 'small', -5, 'wide', -2147483648, 'unsigned', CAST(4294967295 AS UNSIGNED), 'in', JSON_ARRAY(70000, TRUE))),
  (2, CONCAT('[', REPEAT('-70000,null,', 12000), '{}]')),
  (3, CONCAT(REPEAT('[', 99), '1', REPEAT(']', 99))),
  (4, JSON_OBJECT('', '', REPEAT('k', 300), JSON_ARRAY(), 'null', 'null')),
  (5, 'null'), (6, '"null"'), (7, NULL), (8, '-0.0'), (9, '[1e15, 1e14, 123456789012345680.0, 1e-15, 1e-16, 5e-324]');
UPDATE docs SET j = 'null' WHERE id = 7;
UPDATE docs SET j = NULL WHERE id = 5;
