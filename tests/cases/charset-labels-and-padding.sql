-- Labels are logged in their column's character set, and CHAR loses its padding in characters of any width.
-- servers: mysql57 mysql80 mysql84 mysql96 mariadb
CREATE TABLE labelled (
  id INT PRIMARY KEY,
  western ENUM('café', '€') CHARACTER SET latin1, chinese SET('表', '中文') CHARACTER SET gbk,
  wide ENUM('a', 'Ж') CHARACTER SET utf16, widest SET('x', 'é') CHARACTER SET utf32,
  raw ENUM('one', 'two') CHARACTER SET binary,
  two CHAR(5) CHARACTER SET ucs2, four CHAR(200) CHARACTER SET utf32, nothing CHAR(0), no_bytes BINARY(0), empty_text VARCHAR(0)
);
INSERT INTO labelled VALUES
  (1, 'café', '表,中文', 'Ж', 'x,é', 'two', ' †  ', 'a😀  ', '', '', ''),
  (2, '€', '', 'a', 'é', 'one', '', REPEAT('\t', 200), NULL, NULL, NULL);
