# The tests tell the kinds of metric by their names: `gapless` and `lifetime` ones have no last period, `nested` ones
# offset a ratio or a derived metric, and `lifetime`, `rolling` and `to_date` ones are cumulative.
metrics:
  - name: web_revenue
    type: simple
    type_params: {measure: revenue}
    filter: "{{ Dimension('sale__channel') }} = 'web'"
  - name: web_buyers
    type: simple
    type_params:
      measure:
        name: buyers
        filter: "{{ Dimension('sale__channel') }} = 'web'"
  - name: european_gifts
    type: simple
    type_params: {measure: orders}
    filter:
      - "{{ Dimension('country__region', entity_path=['customer']) }} = 'EU'"
      - "{{ Dimension('sale__is_gift') }}"
  - name: gold_revenue
    type: simple
    type_params: {measure: revenue}
    filter: "{{ Dimension('customer__tier') }} = 'gold'"
  - name: new_year_revenue
    type: simple
    type_params: {measure: revenue}
    filter: "{{ TimeDimension('metric_time', 'day') }} >= '2024-01-01'"
  - name: known_orders
    type: simple
    type_params: {measure: orders}
    filter: "{{ Entity('customer') }} IS NOT NULL"
  - name: regulars_revenue
    type: simple
    type_params: {measure: revenue}
    filter: "{{ Metric('orders', group_by=['customer']) }} > 8"
  - name: green_stock
    type: simple
    type_params: {measure: closing_stock}
    filter: "{{ Dimension('stocktake__tea') }} = 'green'"
  - name: filled_revenue
    type: simple
    type_params:
      measure: {name: revenue, fill_nulls_with: 0}
  - name: filled_web_orders
    type: simple
    type_params:
      measure: {name: orders, fill_nulls_with: -1}
    filter: "{{ Dimension('sale__channel') }} = 'web'"
  - name: gapless_orders
    type: simple
    type_params:
      measure: {name: orders, join_to_timespine: true}
  - name: gapless_filled_revenue
    type: simple
    type_params:
      measure: {name: revenue, join_to_timespine: true, fill_nulls_with: 0}
  - name: gapless_web_tins
    type: simple
    type_params:
      measure: {name: tins_sold, join_to_timespine: true, fill_nulls_with: 0}
    filter: "{{ Dimension('sale__channel') }} = 'web'"
  - name: gapless_visits
    type: simple
    type_params:
      measure: {name: visits, join_to_timespine: true, fill_nulls_with: 0}
  - name: aov
    type: ratio
    type_params: {numerator: revenue, denominator: orders}
    label: Average order value
  - name: gift_share
    type: ratio
    type_params: {numerator: gifts, denominator: orders}
    filter: "{{ Dimension('sale__channel') }} = 'web'"
  - name: web_share
    type: ratio
    type_params:
      numerator:
        name: orders
        filter: "{{ Dimension('sale__channel') }} = 'web'"
        alias: web_orders
      denominator: orders
  - name: orders_per_gift
    type: ratio
    type_params: {numerator: orders, denominator: gifts}
  - name: orders_per_visit
    type: ratio
    type_params: {numerator: orders, denominator: visits}
  - name: attainment
    type: ratio
    type_params: {numerator: revenue, denominator: target}
  - name: profit
    type: derived
    type_params:
      expr: revenue - cost
      metrics:
        - {name: revenue}
        - {name: cost}
  - name: margin
    type: derived
    type_params:
      expr: profit / nullif(revenue, 0)
      metrics:
        - {name: profit}
        - {name: revenue}
  - name: tins_per_order
    type: derived
    type_params:
      expr: tins_sold / orders
      metrics:
        - {name: tins_sold}
        - {name: orders}
  - name: shop_revenue
    type: derived
    type_params:
      expr: total - coalesce(web, 0)
      metrics:
        - {name: revenue, alias: total}
        - name: revenue
          alias: web
          filter: "{{ Dimension('sale__channel') }} = 'web'"
  - name: web_plus_one
    type: derived
    type_params:
      expr: coalesce(web_revenue, 0) + 1
      metrics:
        - {name: web_revenue}
  - name: activity
    type: derived
    type_params:
      expr: filled_revenue + new_customers
      metrics:
        - {name: filled_revenue}
        - {name: new_customers}
  - name: growth
    type: derived
    type_params:
      expr: revenue - earlier
      metrics:
        - {name: revenue}
        - {name: revenue, alias: earlier, offset_window: 1 month}
  - name: growth_in_a_week
    type: derived
    type_params:
      expr: orders - earlier
      metrics:
        - {name: orders}
        - {name: orders, alias: earlier, offset_window: 7 days}
  - name: growth_in_a_year
    type: derived
    type_params:
      expr: filled_revenue - earlier
      metrics:
        - {name: filled_revenue}
        - {name: filled_revenue, alias: earlier, offset_window: 1 year}
  - name: growth_since_month_start
    type: derived
    type_params:
      expr: revenue - earlier
      metrics:
        - {name: revenue}
        - {name: revenue, alias: earlier, offset_to_grain: month}
  - name: growth_of_visits
    type: derived
    type_params:
      expr: visits - earlier
      metrics:
        - {name: visits}
        - {name: visits, alias: earlier, offset_window: 3 hours}
  - name: growth_of_stock
    type: derived
    type_params:
      expr: closing_stock - earlier
      metrics:
        - {name: closing_stock}
        - {name: closing_stock, alias: earlier, offset_window: 1 quarter}
  - name: growth_of_target
    type: derived
    type_params:
      expr: target - earlier
      metrics:
        - {name: target}
        - {name: target, alias: earlier, offset_window: 2 months}
  - name: buyers_two_weeks_ago
    type: derived
    type_params:
      expr: earlier
      metrics:
        - {name: buyers, alias: earlier, offset_window: 2 weeks}
  - name: gapless_growth
    type: derived
    type_params:
      expr: gapless_filled_revenue - earlier
      metrics:
        - {name: gapless_filled_revenue}
        - {name: gapless_filled_revenue, alias: earlier, offset_window: 1 week}
  - name: nested_aov_growth
    type: derived
    type_params:
      expr: aov - earlier
      metrics:
        - {name: aov}
        - {name: aov, alias: earlier, offset_window: 1 month}
  - name: nested_acceleration
    type: derived
    type_params:
      expr: growth_in_a_week - earlier
      metrics:
        - {name: growth_in_a_week}
        - {name: growth_in_a_week, alias: earlier, offset_window: 1 week}
  - name: nested_gapless_growth
    type: derived
    type_params:
      expr: gapless_growth - earlier
      metrics:
        - {name: gapless_growth}
        - {name: gapless_growth, alias: earlier, offset_window: 1 month}
  - name: rolling_growth
    type: derived
    type_params:
      expr: rolling_revenue - earlier
      metrics:
        - {name: rolling_revenue}
        - {name: rolling_revenue, alias: earlier, offset_window: 1 week}
  - name: lifetime_growth
    type: derived
    type_params:
      expr: lifetime_revenue - earlier
      metrics:
        - {name: lifetime_revenue}
        - {name: lifetime_revenue, alias: earlier, offset_window: 1 month}
  - name: rolling_revenue_per_buyer
    type: ratio
    type_params: {numerator: rolling_revenue, denominator: rolling_buyers}
  - name: lifetime_revenue
    type: cumulative
    type_params: {measure: revenue}
  - name: lifetime_buyers
    type: cumulative
    type_params:
      measure: buyers
      cumulative_type_params: {period_agg: last}
  - name: lifetime_mean_order
    type: cumulative
    type_params:
      measure: mean_order
      cumulative_type_params: {period_agg: average}
    filter: "{{ Dimension('sale__channel') }} = 'web'"
  - name: lifetime_median_order
    type: cumulative
    type_params:
      measure: median_order
      cumulative_type_params: {period_agg: last}
  - name: lifetime_shipments
    type: cumulative
    type_params:
      measure: shipments
      cumulative_type_params: {period_agg: last}
  - name: rolling_revenue
    type: cumulative
    type_params:
      measure: revenue
      cumulative_type_params: {window: 7 days}
  - name: rolling_buyers
    type: cumulative
    type_params:
      measure: buyers
      cumulative_type_params: {window: 2 weeks, period_agg: last}
  - name: rolling_largest_order
    type: cumulative
    type_params:
      measure: largest_order
      cumulative_type_params: {window: 1 month, period_agg: average}
  - name: rolling_p90_order
    type: cumulative
    type_params:
      measure: p90_order
      cumulative_type_params: {window: 10 days}
  - name: rolling_visits
    type: cumulative
    type_params:
      measure: visits
      cumulative_type_params: {window: 36 hours, period_agg: last}
  - name: rolling_target
    type: cumulative
    type_params:
      measure: target
      cumulative_type_params: {window: 3 months, period_agg: last}
  - name: rolling_mixed_orders
    type: cumulative
    type_params:
      measure: orders
      cumulative_type_params: {window: 3 days}
    filter: "{{ Dimension('sale__channel') }} = 'web' OR {{ TimeDimension('metric_time', 'month') }} = '2024-02-01'"
  - name: rolling_gapless_tins
    type: cumulative
    type_params:
      measure: {name: tins_sold, join_to_timespine: true, fill_nulls_with: 0}
      cumulative_type_params: {window: 3 days, period_agg: average}
  - name: to_date_revenue
    type: cumulative
    type_params:
      measure: revenue
      cumulative_type_params: {grain_to_date: month, period_agg: last}
  - name: to_date_buyers
    type: cumulative
    type_params:
      measure: buyers
      cumulative_type_params: {grain_to_date: quarter}
  - name: to_date_median_order
    type: cumulative
    type_params:
      measure: median_order
      cumulative_type_params: {grain_to_date: week, period_agg: average}
  - name: to_date_visitors
    type: cumulative
    type_params:
      measure: visitors
      cumulative_type_params: {grain_to_date: day, period_agg: last}
