-- Pack the rows of some baskets into one list for inspect_kept_columns.
-- Inputs: column_values(position, basket, size, item_hash, numbers, hashes)
-- Output: packed; one row
select list(
    {'basket': basket_number, 'size': size, 'item': item_hash, 'numbers': numbers, 'hashes': hashes}
    order by basket_number asc, position asc
) as packed
from (
    select *, dense_rank() over (order by hash(basket::varchar) asc, basket asc) as basket_number
    from $column_values
)
