-- Every code of one and two bytes in every character set, and the longer codes of EUC-JP and GB18030, read as the server converts them.
-- servers: mysql57 mysql80 mysql84 mysql96 mariadb
SET SESSION sql_mode = '', group_concat_max_len = 1000000, max_error_count = 0;
CREATE TABLE digits (d INT);
INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9), (10), (11), (12), (13), (14), (15);
CREATE TABLE bytes (n INT PRIMARY KEY, b BINARY(1));
INSERT INTO bytes SELECT h.d * 16 + l.d, CHAR(h.d * 16 + l.d) FROM digits h, digits l;
CREATE VIEW singles AS SELECT 0 AS line, b AS code FROM bytes;
CREATE VIEW pairs AS SELECT h.n AS line, CONCAT(h.b, l.b) AS code FROM bytes h, bytes l;
CREATE VIEW high_pairs AS SELECT * FROM pairs WHERE line > 127;
CREATE VIEW triples AS SELECT line, CONCAT(X'8F', code) AS code FROM high_pairs;
CREATE VIEW halves AS SELECT h.n AS line, CONCAT(h.b, CHAR(48 + d)) AS code FROM bytes h, digits WHERE h.n > 128 AND d < 10;
CREATE VIEW quadruples AS SELECT h.line, CONCAT(h.code, l.code) AS code FROM halves h, halves l WHERE h.line IN (129, 130, 131, 132, 144, 227);
CREATE VIEW planes AS SELECT d AS line, CONCAT(X'00', CHAR(d + 1), b, b) AS code FROM digits, bytes;

DELIMITER //
CREATE PROCEDURE run(statement TEXT)
BEGIN
  SET @statement = statement;
  PREPARE prepared FROM @statement;
  EXECUTE prepared;
END//
-- Surrogates are left out: the server passes them on, but they are not UTF-8.
CREATE PROCEDURE add_codes(name TEXT, codes TEXT)
  CALL run(REPLACE(CONCAT(
    'INSERT INTO in_? SELECT CONVERT(GROUP_CONCAT(code SEPARATOR "") USING ?) FROM ', codes,
    ' WHERE HEX(CONVERT(code USING ?)) = HEX(code) AND CHAR_LENGTH(CONVERT(code USING ?)) = 1',
    ' AND LEFT(HEX(CONVERT(CONVERT(code USING ?) USING utf8mb4)), 3) NOT IN ("EDA", "EDB", "") GROUP BY line'), '?', name))//
CREATE PROCEDURE fill()
BEGIN
  DECLARE name TEXT;
  DECLARE width INT;
  DECLARE charsets CURSOR FOR SELECT character_set_name, maxlen FROM information_schema.character_sets;
  DECLARE EXIT HANDLER FOR NOT FOUND BEGIN END;
  OPEN charsets;
  LOOP
    FETCH charsets INTO name, width;
    CALL run(CONCAT('CREATE TABLE in_', name, ' (t TEXT CHARACTER SET ', name, ')'));
    CALL add_codes(name, 'singles');
    IF name IN ('ucs2', 'utf16', 'utf16le') THEN CALL add_codes(name, 'pairs');
    ELSEIF name = 'utf32' THEN CALL add_codes(name, 'planes');
    ELSEIF width > 1 THEN CALL add_codes(name, 'high_pairs');
    END IF;
    IF name IN ('ujis', 'eucjpms') THEN CALL add_codes(name, 'triples'); END IF;
    IF name = 'gb18030' THEN CALL add_codes(name, 'quadruples'); END IF;
  END LOOP;
END//
DELIMITER ;
CALL fill();
