models:
  - name: teas
    semantic_model: true
    agg_time_dimension: bought_on
    columns:
      - {name: id, entity: {type: primary, name: tea}}
      - {name: bought_on, granularity: day, dimension: {type: time}}
    metrics:
      - {name: stock, type: simple, agg: sum, expr: tins}
