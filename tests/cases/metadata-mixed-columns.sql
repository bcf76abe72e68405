-- Optional metadata has entries for some types only: a sign or a collation must not slip to the next column.
-- servers: mysql57 mysql80 mysql84 mysql96 mariadb
CREATE TABLE mixed (
  y YEAR, a INT, b BIT(3), c INT UNSIGNED, y2 YEAR, f FLOAT UNSIGNED, d TINYINT, ts TIMESTAMP NULL, e TINYINT UNSIGNED,
  g POINT, s1 VARCHAR(3) CHARACTER SET latin1, j JSON, s2 BLOB, en ENUM('é') CHARACTER SET latin1, s3 CHAR(3) CHARACTER SET cp1251,
  st SET('Ж') CHARACTER SET koi8r, s4 TEXT, s5 TEXT, s6 TEXT, z INT(5) ZEROFILL
);
INSERT INTO mixed VALUES
  (2155, -1, 7, 4294967295, 0, 1.5, -128, NULL, 255, POINT(1, 2), 'é', '[1]', X'FF', 'é', 'Ж', 'Ж', '中', 'é', '😀', 42);
