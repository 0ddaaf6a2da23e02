-- Number the sequences, and convert the order column to text for the UDF. Non-text values become
-- their rank. Text is unchanged, so that the UDF parses it as the Python functions do.
-- Inputs: table(*), id_sort_keys, order_column, item_column
-- Output: sequence, order_text, item; one row per input row
select
    dense_rank() over (order by $id_sort_keys) as sequence,
    case
        when typeof($order_column) = 'VARCHAR' then $order_column::varchar
        when typeof($order_column) in ('FLOAT', 'DOUBLE') and $order_column::varchar like '%nan' then null
        when $order_column is not null then (dense_rank() over (order by $order_column asc))::varchar
    end as order_text,
    $item_column as item
from $table as source
