-- With log_bin_compress, statements and the rows of an event are deflated.
-- servers: mariadb
SET GLOBAL log_bin_compress = ON, GLOBAL log_bin_compress_min_len = 10;
CREATE TABLE notes (id INT PRIMARY KEY, body MEDIUMTEXT);
INSERT INTO notes VALUES (1, REPEAT('long ', 30000)), (2, 'short'), (3, NULL);
UPDATE notes SET body = CONCAT(body, '!');
DELETE FROM notes WHERE id = 2;
SET GLOBAL log_bin_compress = DEFAULT, GLOBAL log_bin_compress_min_len = DEFAULT;
