name: share_orders
profile: share_orders

flags:
  send_anonymous_usage_stats: false

vars:
  orders: ""  # a CSV or Parquet file of order lines; read as text if CSV; demo data if empty
  basket: order_id
  item: sku
  keep: []  # other columns to release
  min_support: 0.05
  min_confidence: 0.5
  sensitive_item: green paper  # the rules with this consequent are the secrets

models:
  share_orders:
    private:
      # A view would run its job again at every read, and only where the plugin is loaded.
      +materialized: table
    public:
      # A fresh file: the database holds the secrets, and can keep values that were deleted.
      +materialized: external
