{% if not var('orders') %}

-- Demo data of 3,000 orders. A product is in each order whose id is a multiple of its divisor.
select order_id, sku, 1 + (order_id + divisor) % 4 as qty, 'customer ' || order_id % 499 as customer
from range(1, 3001) as orders(order_id)
join (
    values ('bread', 1), ('eggs', 3), ('coffee', 7), ('skim milk', 5), ('green paper', 10)
) as products(sku, divisor) on order_id % divisor = 0

{% elif var('orders').lower().endswith('.parquet') %}

from read_parquet({{ quote_literal(var('orders')) }})

{% else %}

-- As text, so that '007' is never 7.
from read_csv({{ quote_literal(var('orders')) }}, header = true, all_varchar = true)

{% endif %}
