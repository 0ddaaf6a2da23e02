-- Find a rule worth hiding, hide it and audit the release, all in SQL.
-- Run with: ppdm sql examples/analyst.sql

-- A made-up shop of 3,000 orders. Each product is in the orders whose number it divides.
create table order_lines as
select order_id, sku, 1 + (order_id + every) % 4 as qty, 'customer ' || order_id % 499 as customer
from range(1, 3001) as orders(order_id)
join (
    values
        ('bread', 1), ('eggs', 3), ('coffee', 7), ('white paper', 11),
        ('skim milk', 5), ('green paper', 10)
) as products(sku, every) on order_id % every = 0;

-- The supplier of white paper must not learn who buys its rival's.
create table secrets as
from ppdm_rules('order_lines', basket := 'order_id', item := 'sku',
                min_support := 0.05, min_confidence := 0.5, max_len := 2)
where list_contains(consequent, 'green paper');

select antecedent, consequent, count, confidence, lift from secrets;

-- The release has order_id, sku and qty. The customer is left out, as it is not in `keep`.
create table shared as
from ppdm_hide('order_lines', 'secrets', basket := 'order_id', item := 'sku',
               min_support := 0.05, keep := ['qty']);

-- What it cost.
select lost_count, innocent_count, misses_cost, dissimilarity
from ppdm_audit('order_lines', 'shared', 'secrets', basket := 'order_id', item := 'sku',
                min_support := 0.05, result := 'summary');

-- The verdict. To hand the release over: copy shared to 'shared.parquet';
select secret, hidden, threshold, count_before, count_after, returns_at
from ppdm_audit('order_lines', 'shared', 'secrets', basket := 'order_id', item := 'sku',
                min_support := 0.05);
