-- 20,000 rows of about 8 KiB: a JSON document, text that needs escapes, and a blob.
CREATE DATABASE wide CHARACTER SET utf8mb4;
USE wide;
CREATE TABLE article (id BIGINT PRIMARY KEY, title VARCHAR(200), doc JSON, body TEXT, image BLOB);

DELIMITER //
CREATE PROCEDURE fill()
BEGIN
  DECLARE base INT DEFAULT 0;
  WHILE base < 20000 DO
    INSERT INTO article
    WITH RECURSIVE ids (n) AS (SELECT base + 1 UNION ALL SELECT n + 1 FROM ids WHERE n < base + 100)
    SELECT
      n,
      CONCAT('Article ', n),
      CONCAT('{"id":', n, ',"tags":["a","b"],"items":[',
             REPEAT(CONCAT('{"sku":"', MD5(n), '","count":', n MOD 9, ',"price":', n / 7, '},'), 20),
             'null]}'),
      REPEAT(CONCAT('A line of "text", 一行文字, ', SHA1(n), '\n'), 50),
      REPEAT(UNHEX(SHA2(n, 512)), 48)
    FROM ids;
    SET base = base + 100;
  END WHILE;
END//
DELIMITER ;

CALL fill();
