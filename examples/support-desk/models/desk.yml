models:
  - name: orders
    semantic_model: true
    agg_time_dimension: ordered_on
    columns:
      - {name: id, entity: {type: primary, name: order}}
      - {name: ordered_on, granularity: day, dimension: {type: time}}
      - {name: carrier, description: How the order travelled., dimension: {type: categorical}}
      - {name: customer, dimension: {type: categorical}}
    metrics:
      - {name: tins_sent, description: How many tins were sent., type: simple, agg: sum, expr: tins}
      - {name: tins_damaged, description: How many tins arrived damaged., type: simple, agg: sum, expr: damaged_tins}

metrics:
  - name: damage_rate
    description: The share of tins that arrived damaged.
    type: ratio
    numerator: tins_damaged
    denominator: tins_sent
