models:
  - name: orders
    semantic_model: {enabled: true}
    agg_time_dimension: ordered_on
    columns:
      - name: id
        entity: {type: primary, name: sale}
      - name: customer_id
        entity: {type: foreign, name: customer}
      - name: ordered_on
        granularity: day
        dimension: {type: time}
      - name: shipped_on
        granularity: day
        dimension: {type: time}
      - {name: channel, description: Where the order was placed., dimension: categorical}
      - {name: is_gift, dimension: categorical}
      - {name: tins, dimension: categorical}
    derived_semantics:
      dimensions:
        - {name: is_large, type: categorical, expr: amount >= 50}
    metrics:
      - {name: revenue, type: simple, agg: sum, expr: amount, description: What customers paid.}
      - {name: orders, type: simple, agg: count, expr: '1'}
      - {name: priced_orders, type: simple, agg: count, expr: amount}
      - {name: tins_sold, type: simple, agg: sum, expr: tins}
      - {name: cost, type: simple, agg: sum, expr: cost_cents / 100}
      - {name: smallest_order, type: simple, agg: min, expr: amount}
      - {name: largest_order, type: simple, agg: max, expr: amount}
      - {name: mean_order, type: simple, agg: average, expr: amount}
      - {name: buyers, type: simple, agg: count_distinct, expr: customer_id}
      - {name: gifts, type: simple, agg: sum_boolean, expr: is_gift}
      - {name: median_order, type: simple, agg: median, expr: amount}
      - {name: p90_order, type: simple, agg: percentile, expr: amount, percentile: 0.9, percentile_type: continuous}
      - {name: p25_tins, type: simple, agg: percentile, expr: tins, percentile: 0.25, percentile_type: discrete}
      - {name: shipments, type: simple, agg: sum, expr: '1', agg_time_dimension: shipped_on}
      - name: web_revenue
        type: simple
        agg: sum
        expr: amount
        filter: "{{ Dimension('sale__channel') }} = 'web'"
      - name: web_buyers
        type: simple
        agg: count_distinct
        expr: customer_id
        filter: "{{ Dimension('sale__channel') }} = 'web'"
      - name: european_gifts
        type: simple
        agg: count
        expr: '1'
        filter:
          - "{{ Dimension('country__region', entity_path=['customer']) }} = 'EU'"
          - "{{ Dimension('sale__is_gift') }}"
      - name: gold_revenue
        type: simple
        agg: sum
        expr: amount
        filter: "{{ Dimension('customer__tier') }} = 'gold'"
      - name: new_year_revenue
        type: simple
        agg: sum
        expr: amount
        filter: "{{ TimeDimension('metric_time', 'day') }} >= '2024-01-01'"
      - name: known_orders
        type: simple
        agg: count
        expr: '1'
        filter: "{{ Entity('customer') }} IS NOT NULL"
      - name: regulars_revenue
        type: simple
        agg: sum
        expr: amount
        filter: "{{ Metric('orders', group_by=['customer']) }} > 8"
      - {name: filled_revenue, type: simple, agg: sum, expr: amount, fill_nulls_with: 0}
      - name: filled_web_orders
        type: simple
        agg: count
        expr: '1'
        fill_nulls_with: -1
        filter: "{{ Dimension('sale__channel') }} = 'web'"
      - {name: gapless_orders, type: simple, agg: count, expr: '1', join_to_timespine: true}
      - {name: gapless_filled_revenue, type: simple, agg: sum, expr: amount, join_to_timespine: true, fill_nulls_with: 0}
      - name: gapless_web_tins
        type: simple
        agg: sum
        expr: tins
        join_to_timespine: true
        fill_nulls_with: 0
        filter: "{{ Dimension('sale__channel') }} = 'web'"
      - {name: all_days_tins, type: simple, agg: sum, expr: tins, join_to_timespine: true, fill_nulls_with: 0, hidden: true}
  - name: customers
    semantic_model: true
    agg_time_dimension: joined_on
    columns:
      - name: id
        entity: {type: primary, name: customer}
      - name: country_code
        entity: {type: foreign, name: country}
      - name: joined_on
        granularity: day
        dimension: {type: time}
      - {name: segment, dimension: categorical}
    metrics:
      - {name: new_customers, type: simple, agg: count, expr: id}
  - name: countries
    semantic_model: {enabled: true}
    columns:
      - name: code
        entity: {type: primary, name: country}
      - {name: region, dimension: categorical}
  - name: tiers
    semantic_model: true
    primary_entity: membership
    columns:
      - name: customer_id
        entity: {type: natural, name: customer}
      - {name: tier, dimension: categorical}
      - name: valid_from
        granularity: day
        dimension:
          type: time
          validity_params: {is_start: true}
      - name: valid_to
        granularity: day
        dimension:
          type: time
          validity_params: {is_end: true}
  - name: visits
    semantic_model: {enabled: true}
    agg_time_dimension: started_at
    columns:
      - name: id
        entity: {type: primary, name: visit}
      - name: customer_id
        entity: {type: foreign, name: customer}
      - name: started_at
        granularity: hour
        dimension: {type: time}
      - {name: device, dimension: categorical}
    metrics:
      - {name: visits, type: simple, agg: sum, expr: '1'}
      - {name: visitors, type: simple, agg: count_distinct, expr: customer_id}
      - {name: gapless_visits, type: simple, agg: sum, expr: '1', join_to_timespine: true, fill_nulls_with: 0}
  - name: stock
    semantic_model: true
    primary_entity: stocktake
    agg_time_dimension: counted_on
    columns:
      - {name: shelf, entity: foreign}
      - name: counted_on
        granularity: day
        dimension: {type: time, is_partition: true}
      - {name: tea, dimension: categorical}
    metrics:
      - name: closing_stock
        type: simple
        agg: sum
        expr: tins
        non_additive_dimension: {name: counted_on, window_agg: max}
      - name: opening_stock
        type: simple
        agg: sum
        expr: tins
        non_additive_dimension:
          name: counted_on
          window_agg: min
          group_by: [shelf]
      - name: green_stock
        type: simple
        agg: sum
        expr: tins
        non_additive_dimension: {name: counted_on, window_agg: max}
        filter: "{{ Dimension('stocktake__tea') }} = 'green'"
  - name: shelves
    semantic_model: {enabled: true}
    columns:
      - {name: shelf, entity: primary}
      - name: counted_on
        granularity: day
        dimension: {type: time, is_partition: true}
      - {name: room, dimension: categorical}
  - name: targets
    semantic_model: true
    primary_entity: plan
    agg_time_dimension: starts_on
    columns:
      - name: starts_on
        granularity: month
        dimension: {type: time}
    metrics:
      - {name: target, type: simple, agg: sum, expr: amount}
