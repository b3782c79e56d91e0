models:
  - name: orders
    semantic_model: true
    agg_time_dimension: ordered_on
    columns:
      - {name: id, entity: {type: primary, name: order}}
      - {name: customer_id, entity: {type: foreign, name: customer}}
      - {name: ordered_on, granularity: day, dimension: {type: time}}
      - {name: channel, description: Where the order was placed., dimension: {type: categorical}}
    metrics:
      - {name: revenue, description: What customers paid in euros., type: simple, agg: sum, expr: amount}
      - {name: orders, description: How many orders were placed., type: simple, agg: count, expr: id}

  - name: customers
    semantic_model: true
    columns:
      - {name: id, entity: {type: primary, name: customer}}
      - {name: country, dimension: {type: categorical}}

metrics:
  - name: aov
    label: Average order value
    type: ratio
    numerator: revenue
    denominator: orders
