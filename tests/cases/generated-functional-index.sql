-- An index on an expression adds a hidden column to the table, which SELECT never shows.
-- servers: mysql80 mysql84 mysql96
CREATE TABLE people (id INT PRIMARY KEY, name VARCHAR(20), tags JSON, KEY ((UPPER(name))), KEY ((CAST(tags AS UNSIGNED ARRAY))));
INSERT INTO people VALUES (1, 'ada', '[1, 2]'), (2, NULL, NULL);
UPDATE people SET name = 'bob', tags = '[3]' WHERE id = 2;
ALTER TABLE people ADD age INT, ADD KEY ((age + 1));
INSERT INTO people VALUES (3, 'cy', '[]', 30);
DELETE FROM people WHERE id = 1;
