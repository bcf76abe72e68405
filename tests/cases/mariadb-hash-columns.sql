-- A unique key on a long column adds a hash column to the log, which SELECT never shows.
-- servers: mariadb
CREATE TABLE pages (id INT PRIMARY KEY, url TEXT UNIQUE, body BLOB, secret INT INVISIBLE, UNIQUE (body, id));
INSERT INTO pages (id, url, body, secret) VALUES (1, 'first', X'01', 7), (2, NULL, NULL, 8);
UPDATE pages SET url = 'second' WHERE id = 2;
CREATE TABLE only_hashed (name TEXT NOT NULL UNIQUE) WITH SYSTEM VERSIONING;
INSERT INTO only_hashed VALUES ('a'), ('b');
UPDATE only_hashed SET name = 'c' WHERE name = 'a';
DELETE FROM only_hashed WHERE name = 'b';
