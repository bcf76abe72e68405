rule:
  - schema: eseap
    table: t_user
    column_underscore_to_camel: true
    value_encoder: json
    redis_structure: string
    redis_key_prefix: "user:"
