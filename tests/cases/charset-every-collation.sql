-- Every collation leads to its character set, by name in DDL and by number in a table map.
-- servers: mysql57 mysql80 mysql84 mysql96 mariadb
SET SESSION sql_mode = '', group_concat_max_len = 1000000;
CREATE VIEW collations AS SELECT /*M! full_collation_name AS name, */ /*!50700 collation_name AS name, */ 1
  FROM information_schema.collation_character_set_applicability;
DELIMITER //
CREATE PROCEDURE fill()
BEGIN
  DECLARE part INT DEFAULT 0;
  WHILE part < 6 DO
    SELECT CONCAT('CREATE TABLE part', part, ' (', GROUP_CONCAT('`', name, '` VARCHAR(5) COLLATE `', name, '`'), ') ENGINE = MyISAM'),
           CONCAT('INSERT INTO part', part, ' VALUES (', GROUP_CONCAT('_utf8mb4"aéЖ中ą"'), ')')
      INTO @create, @insert FROM collations WHERE CRC32(name) % 6 = part;
    PREPARE prepared FROM @create;
    EXECUTE prepared;
    PREPARE prepared FROM @insert;
    EXECUTE prepared;
    SET part = part + 1;
  END WHILE;
END//
DELIMITER ;
CALL fill();
