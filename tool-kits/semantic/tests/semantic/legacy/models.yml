semantic_models:
  - name: orders
    model: ref('orders')
    defaults: {agg_time_dimension: ordered_on}
    entities:
      - {name: sale, type: primary, expr: id}
      - {name: customer, type: foreign, expr: customer_id}
    dimensions:
      - {name: ordered_on, type: time, type_params: {time_granularity: day}}
      - {name: shipped_on, type: time, type_params: {time_granularity: day}}
      - {name: channel, type: categorical, description: Where the order was placed.}
      - {name: is_gift, type: categorical}
      - {name: tins, type: categorical}
      - {name: is_large, type: categorical, expr: amount >= 50}
    measures:
      - {name: revenue, agg: sum, expr: amount, create_metric: true, description: What customers paid.}
      - {name: orders, agg: count, expr: "1", create_metric: true}
      - {name: priced_orders, agg: count, expr: amount, create_metric: true}
      - {name: tins_sold, agg: sum, expr: tins, create_metric: true}
      - {name: cost, agg: sum, expr: cost_cents / 100, create_metric: true}
      - {name: smallest_order, agg: min, expr: amount, create_metric: true}
      - {name: largest_order, agg: max, expr: amount, create_metric: true}
      - {name: mean_order, agg: average, expr: amount, create_metric: true}
      - {name: buyers, agg: count_distinct, expr: customer_id, create_metric: true}
      - {name: gifts, agg: sum_boolean, expr: is_gift, create_metric: true}
      - {name: median_order, agg: median, expr: amount, create_metric: true}
      - {name: p90_order, agg: percentile, expr: amount, agg_params: {percentile: 0.9}, create_metric: true}
      - name: p25_tins
        agg: percentile
        expr: tins
        agg_params: {percentile: 0.25, use_discrete_percentile: true}
        create_metric: true
      - {name: shipments, agg: sum, expr: "1", agg_time_dimension: shipped_on, create_metric: true}

  - name: customers
    model: ref('customers')
    defaults: {agg_time_dimension: joined_on}
    entities:
      - {name: customer, type: primary, expr: id}
      - {name: country, type: foreign, expr: country_code}
    dimensions:
      - {name: joined_on, type: time, type_params: {time_granularity: day}}
      - {name: segment, type: categorical}
    measures:
      - {name: new_customers, agg: count, expr: id, create_metric: true}

  - name: countries
    model: ref('countries')
    entities:
      - {name: country, type: primary, expr: code}
    dimensions:
      - {name: region, type: categorical}

  - name: tiers
    model: ref('tiers')
    primary_entity: membership
    entities:
      - {name: customer, type: natural, expr: customer_id}
    dimensions:
      - {name: tier, type: categorical}
      - {name: valid_from, type: time, type_params: {time_granularity: day, validity_params: {is_start: true}}}
      - {name: valid_to, type: time, type_params: {time_granularity: day, validity_params: {is_end: true}}}

  - name: visits
    model: ref('visits')
    defaults: {agg_time_dimension: started_at}
    entities:
      - {name: visit, type: primary, expr: id}
      - {name: customer, type: foreign, expr: customer_id}
    dimensions:
      - {name: started_at, type: time, type_params: {time_granularity: hour}}
      - {name: device, type: categorical}
    measures:
      - {name: visits, agg: sum, expr: "1", create_metric: true}
      - {name: visitors, agg: count_distinct, expr: customer_id, create_metric: true}

  - name: stock
    model: ref('stock')
    primary_entity: stocktake
    defaults: {agg_time_dimension: counted_on}
    entities:
      - {name: shelf, type: foreign}
    dimensions:
      - {name: counted_on, type: time, is_partition: true, type_params: {time_granularity: day}}
      - {name: tea, type: categorical}
    measures:
      - name: closing_stock
        agg: sum
        expr: tins
        non_additive_dimension: {name: counted_on, window_choice: max}
        create_metric: true
      - name: opening_stock
        agg: sum
        expr: tins
        non_additive_dimension: {name: counted_on, window_choice: min, window_groupings: [shelf]}
        create_metric: true

  - name: shelves
    model: ref('shelves')
    entities:
      - {name: shelf, type: primary}
    dimensions:
      - {name: counted_on, type: time, is_partition: true, type_params: {time_granularity: day}}
      - {name: room, type: categorical}

  - name: targets
    model: ref('targets')
    primary_entity: plan
    defaults: {agg_time_dimension: starts_on}
    dimensions:
      - {name: starts_on, type: time, type_params: {time_granularity: month}}
    measures:
      - {name: target, agg: sum, expr: amount, create_metric: true}
