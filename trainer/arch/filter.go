package arch

// NewFilter is the network whose one output is an image's inner product with the weights, plus the offset.
func NewFilter(shape []int, weights []float32, offset float32) Network {
	n := Network{Spec: Spec{Model: Linear, Input: shape, Width: 1, Features: 1, Outputs: 1}}
	n.Weights.Trained.Append(FeaturesLayer+"/weight", []int{len(weights), 1}, weights)
	n.Weights.Trained.Append(FeaturesLayer+"/bias", []int{1}, []float32{offset})
	n.Weights.Trained.Append(HeadScope+"/weight", []int{1, 1}, []float32{1})
	n.Weights.Trained.Append(HeadScope+"/bias", []int{1}, []float32{0})
	return n
}
