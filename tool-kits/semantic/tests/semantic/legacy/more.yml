# What `kinds.rs` asks about, beside the other two files.
models:
  - name: calendar
    time_spine:
      standard_granularity_column: t
      custom_granularities: [{name: fiscal_quarter}]
    columns: [{name: t, granularity: day}]

semantic_models:
  - name: clicks
    model: ref('visits')
    defaults: {agg_time_dimension: clicked_at}
    entities: [{name: click, type: primary, expr: id}]
    dimensions: [{name: clicked_at, type: time, expr: started_at, type_params: {time_granularity: second}}]
    measures: [{name: clicks, agg: sum, expr: "1", create_metric: true}]

metrics:
  - name: weekend_revenue
    type: simple
    type_params: {measure: revenue}
    filter: "{{ TimeDimension('metric_time', 'day', date_part_name='dow') }} >= 6"
  - name: spring_orders
    type: simple
    type_params: {measure: orders}
    filter: "{{ TimeDimension('metric_time', 'fiscal_quarter') }} = 'FY2024-1'"
  - name: fiscal_growth
    type: derived
    type_params:
      expr: revenue - earlier
      metrics:
        - {name: revenue}
        - {name: revenue, alias: earlier, offset_window: 1 fiscal_quarter}
  - name: visit_to_sale
    type: conversion
    type_params:
      conversion_type_params: {entity: customer, base_measure: {name: visits}, conversion_measure: {name: orders}, window: 7 days}
  - name: visit_to_buyer
    type: conversion
    type_params:
      conversion_type_params:
        entity: customer
        base_measure: {name: visitors, filter: "{{ Dimension('visit__device') }} = 'phone'"}
        conversion_measure: {name: buyers, fill_nulls_with: 0}
        calculation: conversions
  - name: sale_to_shipment
    type: conversion
    type_params:
      conversion_type_params:
        entity: customer
        base_measure: {name: orders}
        conversion_measure: {name: shipments}
        window: 1 month
        constant_properties: [{base_property: channel, conversion_property: channel}]

saved_queries:
  - name: web_by_week
    description: The site's sales in each week.
    query_params:
      metrics: [revenue, orders]
      group_by: ["TimeDimension('metric_time', 'week')"]
      where: ["{{ Dimension('sale__channel') }} = 'web'"]
  - name: best_segments
    query_params:
      metrics: [aov]
      group_by: ["Dimension('customer__segment')"]
      order_by: ["Metric('aov').descending(True)"]
      limit: 2
