tables: [shop.*, crm.log]
exclude_tables: '*._*'
drop: doc
rules:
  - table: shop.orders
    op: [insert, delete]
    where: total < 100
    mask: {card_no: 'partial:2'}
    rename: {total: sum}
    set: {source: '{db}', version: 2, code: 007, quoted: '1'}
  - table: shop.*
    into: all.{table}
    case: upper
