models:
  - name: calendar
    time_spine:
      standard_granularity_column: date_day
      custom_granularities: [{name: fiscal_quarter}]
    columns: [{name: date_day, granularity: day}, {name: fiscal_quarter}]

semantic_models:
  - name: orders
    model: ref('orders')
    defaults: {agg_time_dimension: ordered_on}
    entities:
      - {name: sale, type: primary, expr: id}
      - {name: customer, type: foreign, expr: customer_id}
    dimensions:
      - {name: ordered_on, type: time, type_params: {time_granularity: day}}
      - {name: channel, type: categorical}
    measures:
      - {name: revenue, agg: sum, expr: amount, create_metric: true}
      - {name: orders, agg: count, expr: id, create_metric: true}
      - {name: main_revenue, agg: sum, expr: "case when channel = '{{ var('main_channel') }}' then amount end", create_metric: true}
  - name: customers
    model: ref('customers')
    entities: [{name: customer, type: primary, expr: id}]
    defaults: {agg_time_dimension: joined_on}
    dimensions:
      - {name: segment, type: categorical}
      - {name: joined_on, type: time, type_params: {time_granularity: day}}
    measures: [{name: sign_ups, agg: count, expr: id}]

metrics:
  - name: home_revenue
    label: Revenue from homes
    type: simple
    type_params: {measure: revenue}
    filter: "{{ Dimension('customer__segment') }} = 'home'"
  - name: average_order
    label: Average order value
    type: ratio
    type_params: {numerator: revenue, denominator: orders}
  - name: growth
    label: Growth since the month before
    type: derived
    type_params:
      expr: revenue - earlier
      metrics: [revenue, {name: revenue, alias: earlier, offset_window: 1 month}]
  - name: recent_revenue
    label: Revenue in 30 days
    type: cumulative
    type_params: {measure: revenue, cumulative_type_params: {window: 30 days}}
  - name: sign_up_to_order
    label: Share of new customers who order within 30 days
    type: conversion
    type_params:
      conversion_type_params:
        entity: customer
        base_measure: sign_ups
        conversion_measure: orders
        window: 30 days

saved_queries:
  - name: web_by_month
    query_params:
      metrics: [revenue]
      group_by: ["TimeDimension('metric_time', 'month')"]
      where: ["{{ Dimension('sale__channel') }} = 'web'"]
