select id, customer_id, ordered_on, channel, (cents / 100)::decimal(10, 2) as amount
from {{ ref('raw_orders') }}
