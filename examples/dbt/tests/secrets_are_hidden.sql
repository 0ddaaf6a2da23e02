select secret, count_after
from ppdm_audit({{ quote_literal(ref('order_lines')) }}, {{ quote_literal(ref('released')) }},
                {{ quote_literal(ref('secrets')) }}, {{ common_options() }},
                keep := {{ kept_columns() }})
where not hidden
