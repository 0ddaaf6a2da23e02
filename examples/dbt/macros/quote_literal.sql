{# Quote a value or a model's name as an SQL string literal. #}
{% macro quote_literal(value) -%}
    '{{ value | string | replace("'", "''") }}'
{%- endmacro %}
