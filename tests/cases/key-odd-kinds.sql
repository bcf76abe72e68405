-- A key may be a prefix, a NOT NULL unique index, or columns out of order; a change to any part of it gives old_key.
-- servers: mysql57 mysql80 mysql84 mysql96 mariadb
CREATE TABLE by_prefix (n INT, body TEXT, PRIMARY KEY (body(4), n));
CREATE TABLE by_unique (loose INT UNIQUE, code VARCHAR(5) NOT NULL, UNIQUE (code));
CREATE TABLE by_values (d DECIMAL(4,1), t DATETIME(2), b BINARY(2), e ENUM('x', 'y'), PRIMARY KEY (e, b, t, d));
INSERT INTO by_prefix VALUES (1, 'same start'), (2, 'same again');
INSERT INTO by_unique VALUES (NULL, 'a'), (1, 'b');
INSERT INTO by_values VALUES (-0.5, '2020-01-01 00:00:00.25', X'01', 'y');
UPDATE by_prefix SET body = 'same prefix' WHERE n = 1;
UPDATE by_unique SET code = 'A' WHERE code = 'a';
UPDATE by_values SET e = 'x';
DELETE FROM by_unique WHERE loose = 1;
