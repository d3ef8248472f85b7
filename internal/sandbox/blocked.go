package sandbox

func (c *Cell) diagnose(string, bool) string { return "" }
