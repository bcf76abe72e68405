-- An event above 16 MiB comes in several packets.
-- servers: mysql84 mariadb
CREATE TABLE big (id INT PRIMARY KEY, body LONGTEXT);
INSERT INTO big VALUES (1, REPEAT('0123456789abcde"', 1048577)), (2, 'after');
