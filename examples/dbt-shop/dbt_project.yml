name: tea_shop
profile: tea_shop
flags:
  send_anonymous_usage_stats: false
vars:
  main_channel: web
models:
  tea_shop:
    +materialized: table
    orders:
      +schema: marts
      +alias: fct_orders
