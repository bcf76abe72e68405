-- What zoo.ndjson and the other programs' messages in this folder were made of, on MySQL 5.7.
CREATE DATABASE zoo CHARACTER SET utf8mb4;
USE zoo;
SET time_zone = '+00:00', sql_mode = '';
CREATE TABLE kinds (
  ID INT UNSIGNED PRIMARY KEY, ti TINYINT, tu TINYINT UNSIGNED, si SMALLINT, su SMALLINT UNSIGNED,
  mi MEDIUMINT, bi BIGINT, bu BIGINT UNSIGNED, de DECIMAL(30,2), fl FLOAT, db DOUBLE,
  b1 BIT(1), b10 BIT(10), b64 BIT(64), ch CHAR(4), vc VARCHAR(20), tx TEXT,
  bn BINARY(3), vb VARBINARY(8), bl BLOB, en ENUM('a','b','it''s'), st SET('a','b','c'), js JSON,
  ye YEAR, da DATE, tm TIME, tm3 TIME(3), dt DATETIME, dt3 DATETIME(3), dt6 DATETIME(6),
  ts TIMESTAMP NULL, ts3 TIMESTAMP(3) NULL, nd DATE NOT NULL, pt POINT, ge GEOMETRY);
INSERT INTO kinds VALUES
  (1, -5, 5, -300, 300, 70000, -9223372036854775808, 7, 12.50, 1.5, 1e10, 1, 5, 5, 'ab', '王"é\n', 'text',
   'a', x'00ff', 'blob', 'b', 'a,c', '{"k": [1, 2.5, "x"], "a": null}', 2024, '2024-03-05', '09:00:00',
   '01:02:03.120', '2024-03-05 10:00:00', '2024-03-05 10:00:00.120', '2024-03-05 10:00:00.000120',
   '2024-03-05 10:00:00', '2024-03-05 10:00:00.120', '1969-12-31', POINT(1.5, -2),
   ST_GeomFromText('POLYGON((0 0,1 0,1 1,0 0))', 3857)),
  (4294967295, 0, 255, 0, 65535, 0, 0, 18446744073709551615, -1234567890123456789012.80, 0.1, -0.00001234, 0, 1023,
   18446744073709551615, '', '', '', '', '', '', 'it''s', '', 'null', 0, '0000-00-00', '-838:59:59',
   '-00:00:01.500', '0000-00-00 00:00:00', '1000-01-01 00:00:00', '1969-12-31 23:59:59.999999',
   '0000-00-00 00:00:00', '1970-01-01 00:00:01', '0000-00-00', POINT(0, 0),
   ST_GeomFromText('GEOMETRYCOLLECTION(MULTIPOINT((1 2),(3 4)),LINESTRING(0 0,1 1))'));
INSERT INTO kinds (ID, de, db, js, nd) VALUES (3, 0, 100, '"s"', '2024-01-01');
CREATE TABLE pets (id BIGINT, Kind VARCHAR(9), age INT, PRIMARY KEY (id, Kind));
BEGIN;
INSERT INTO pets VALUES (7, 'cat', 2);
UPDATE pets SET age = 3;
COMMIT;
UPDATE pets SET id = 8;
DELETE FROM pets;
ALTER TABLE pets ADD born DATETIME(3);
INSERT INTO pets VALUES (9, 'dog', NULL, NULL);
TRUNCATE pets;
RENAME TABLE pets TO old;
DROP TABLE old;
CREATE TABLE log (n INT);
INSERT INTO log VALUES (1);
DROP DATABASE zoo;
