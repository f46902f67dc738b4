"""Drawing. Each function takes axes and pandas tables, and knows no model."""
