{# The options that mining, hiding and the audit must agree on. #}
{% macro common_options() -%}
    basket := {{ quote_literal(var('basket')) }},
    item := {{ quote_literal(var('item')) }},
    min_support := {{ var('min_support') }}
{%- endmacro %}

{% macro kept_columns() -%}
    [{% for column in var('keep') %}{{ quote_literal(column) }}, {% endfor %}]
{%- endmacro %}
