from ppdm_hide({{ quote_literal(ref('order_lines')) }}, {{ quote_literal(ref('secrets')) }},
               {{ common_options() }}, keep := {{ kept_columns() }})
