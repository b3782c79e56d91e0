metrics:
  - {name: aov, type: ratio, numerator: revenue, denominator: orders, label: Average order value}
  - name: gift_share
    type: ratio
    numerator: gifts
    denominator: orders
    filter: "{{ Dimension('sale__channel') }} = 'web'"
  - name: web_share
    type: ratio
    numerator:
      name: orders
      filter: "{{ Dimension('sale__channel') }} = 'web'"
      alias: web_orders
    denominator: orders
  - {name: orders_per_gift, type: ratio, numerator: orders, denominator: gifts}
  - {name: orders_per_visit, type: ratio, numerator: orders, denominator: visits}
  - {name: attainment, type: ratio, numerator: revenue, denominator: target}
  - name: profit
    type: derived
    expr: revenue - cost
    input_metrics:
      - {name: revenue}
      - {name: cost}
  - name: margin
    type: derived
    expr: profit / nullif(revenue, 0)
    input_metrics:
      - {name: profit}
      - {name: revenue}
  - name: tins_per_order
    type: derived
    expr: tins_sold / orders
    input_metrics:
      - {name: tins_sold}
      - {name: orders}
  - name: shop_revenue
    type: derived
    expr: total - coalesce(web, 0)
    input_metrics:
      - {name: revenue, alias: total}
      - name: revenue
        alias: web
        filter: "{{ Dimension('sale__channel') }} = 'web'"
  - name: web_plus_one
    type: derived
    expr: coalesce(web_revenue, 0) + 1
    input_metrics:
      - {name: web_revenue}
  - name: activity
    type: derived
    expr: filled_revenue + new_customers
    input_metrics:
      - {name: filled_revenue}
      - {name: new_customers}
  - name: growth
    type: derived
    expr: revenue - earlier
    input_metrics:
      - {name: revenue}
      - {name: revenue, alias: earlier, offset_window: 1 month}
  - name: growth_in_a_week
    type: derived
    expr: orders - earlier
    input_metrics:
      - {name: orders}
      - {name: orders, alias: earlier, offset_window: 7 days}
  - name: growth_in_a_year
    type: derived
    expr: filled_revenue - earlier
    input_metrics:
      - {name: filled_revenue}
      - {name: filled_revenue, alias: earlier, offset_window: 1 year}
  - name: growth_since_month_start
    type: derived
    expr: revenue - earlier
    input_metrics:
      - {name: revenue}
      - {name: revenue, alias: earlier, offset_to_grain: month}
  - name: growth_of_visits
    type: derived
    expr: visits - earlier
    input_metrics:
      - {name: visits}
      - {name: visits, alias: earlier, offset_window: 3 hours}
  - name: growth_of_stock
    type: derived
    expr: closing_stock - earlier
    input_metrics:
      - {name: closing_stock}
      - {name: closing_stock, alias: earlier, offset_window: 1 quarter}
  - name: growth_of_target
    type: derived
    expr: target - earlier
    input_metrics:
      - {name: target}
      - {name: target, alias: earlier, offset_window: 2 months}
  - name: buyers_two_weeks_ago
    type: derived
    expr: earlier
    input_metrics:
      - {name: buyers, alias: earlier, offset_window: 2 weeks}
  - name: gapless_growth
    type: derived
    expr: gapless_filled_revenue - earlier
    input_metrics:
      - {name: gapless_filled_revenue}
      - {name: gapless_filled_revenue, alias: earlier, offset_window: 1 week}
  - name: nested_aov_growth
    type: derived
    expr: aov - earlier
    input_metrics:
      - {name: aov}
      - {name: aov, alias: earlier, offset_window: 1 month}
  - name: nested_acceleration
    type: derived
    expr: growth_in_a_week - earlier
    input_metrics:
      - {name: growth_in_a_week}
      - {name: growth_in_a_week, alias: earlier, offset_window: 1 week}
  - name: nested_gapless_growth
    type: derived
    expr: gapless_growth - earlier
    input_metrics:
      - {name: gapless_growth}
      - {name: gapless_growth, alias: earlier, offset_window: 1 month}
  - name: rolling_growth
    type: derived
    expr: rolling_revenue - earlier
    input_metrics:
      - {name: rolling_revenue}
      - {name: rolling_revenue, alias: earlier, offset_window: 1 week}
  - name: lifetime_growth
    type: derived
    expr: lifetime_revenue - earlier
    input_metrics:
      - {name: lifetime_revenue}
      - {name: lifetime_revenue, alias: earlier, offset_window: 1 month}
  - {name: rolling_revenue_per_buyer, type: ratio, numerator: rolling_revenue, denominator: rolling_buyers}
  - {name: lifetime_revenue, type: cumulative, input_metric: revenue}
  - {name: lifetime_buyers, type: cumulative, input_metric: buyers, period_agg: last}
  - name: lifetime_mean_order
    type: cumulative
    input_metric: mean_order
    period_agg: average
    filter: "{{ Dimension('sale__channel') }} = 'web'"
  - {name: lifetime_median_order, type: cumulative, input_metric: median_order, period_agg: last}
  - {name: lifetime_shipments, type: cumulative, input_metric: shipments, period_agg: last}
  - {name: rolling_revenue, type: cumulative, input_metric: revenue, window: 7 days}
  - {name: rolling_buyers, type: cumulative, input_metric: buyers, window: 2 weeks, period_agg: last}
  - {name: rolling_largest_order, type: cumulative, input_metric: largest_order, window: 1 month, period_agg: average}
  - {name: rolling_p90_order, type: cumulative, input_metric: p90_order, window: 10 days}
  - {name: rolling_visits, type: cumulative, input_metric: visits, window: 36 hours, period_agg: last}
  - {name: rolling_target, type: cumulative, input_metric: target, window: 3 months, period_agg: last}
  - name: rolling_mixed_orders
    type: cumulative
    input_metric: orders
    window: 3 days
    filter: "{{ Dimension('sale__channel') }} = 'web' OR {{ TimeDimension('metric_time', 'month') }} = '2024-02-01'"
  - {name: rolling_gapless_tins, type: cumulative, input_metric: all_days_tins, window: 3 days, period_agg: average}
  - {name: to_date_revenue, type: cumulative, input_metric: revenue, grain_to_date: month, period_agg: last}
  - {name: to_date_buyers, type: cumulative, input_metric: buyers, grain_to_date: quarter}
  - {name: to_date_median_order, type: cumulative, input_metric: median_order, grain_to_date: week, period_agg: average}
  - {name: to_date_visitors, type: cumulative, input_metric: visitors, grain_to_date: day, period_agg: last}
