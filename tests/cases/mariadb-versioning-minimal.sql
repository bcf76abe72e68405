-- With minimal images, the history rows of a system-versioned table still stay out of the stream.
-- servers: mariadb
CREATE TABLE prices (id INT PRIMARY KEY, cost INT, note TEXT) WITH SYSTEM VERSIONING;
SET SESSION binlog_row_image = MINIMAL;
INSERT INTO prices VALUES (1, 10, 'a'), (2, 20, 'b'), (3, 30, 'c');
INSERT INTO prices (id) VALUES (4);
UPDATE prices SET cost = 11 WHERE id = 1;
UPDATE prices SET id = 5 WHERE id = 3;
DELETE FROM prices WHERE id = 2;
REPLACE INTO prices VALUES (4, 44, 'd');
DELETE HISTORY FROM prices;
