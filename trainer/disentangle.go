package trainer

import (
	"fmt"

	"github.com/gomlx/gomlx/core/graph"
)

// A Disentangler is an encoder, which reads named attributes and a residual code
// from an image, and a generator, which draws the image again from both.
//
// A row has two values for each attribute: its label, which is a standardised
// number or a class's number, and then 1 if it is labelled or else 0.
type Disentangler struct {
	// Spec is the encoder. Its Outputs is the size of the residual code.
	Spec Spec
	// Classes has each attribute's number of classes, or 0 for a number.
	Classes []int
	// Penalty is between the residual and each attribute. Its Tap is not used.
	Penalty Penalty
	// Drawing is the weight of the drawn image's mean squared error.
	Drawing float64
}

// An encoding is what the encoder reads from a batch.
type encoding struct {
	residual *Node
	// outputs has each attribute's value or logits.
	outputs []*Node
}

func (m Disentangler) encode(s Scope, x *Node) (e encoding) {
	s = s.In("encoder")
	features := models[m.Spec.Model].build(s, x, m.Spec)
	e.residual = s.In("residual").standardize(s.In("residual").Linear(features, m.Spec.Outputs))
	for i, classes := range m.Classes {
		e.outputs = append(e.outputs, s.In(fmt.Sprint("attribute", i+1)).Linear(features, max(1, classes)))
	}
	return e
}

// attributes gives each attribute's code: its label where there is one, and else
// the encoder's guess. Only labels teach the encoder to guess, so that it cannot
// pass anything else to the generator this way.
func (m Disentangler) attributes(e encoding, values *Node) (codes []*Node) {
	for i, classes := range m.Classes {
		label, labelled, guess := columnsOf(values, 2*i, 2*i+1), columnsOf(values, 2*i+1, 2*i+2), e.outputs[i]
		if classes > 0 {
			label, guess = oneHot(label, classes), graph.Softmax(guess)
		}
		codes = append(codes, graph.StopGradient(graph.Add(graph.Mul(label, labelled), graph.Mul(guess, graph.OneMinus(labelled)))))
	}
	return codes
}

func (m Disentangler) generate(s Scope, residual *Node, attributes []*Node) *Node {
	return generator(s.In("generator"), graph.Concatenate(append([]*Node{residual}, attributes...), 1), m.Spec)
}

// Loss is the drawn image's error, the errors on the row's labels, and the penalties.
func (m Disentangler) Loss(s Scope, x, values *Node) *Node {
	e := m.encode(s, x)
	codes := m.attributes(e, values)
	flat := func(x *Node) *Node { return graph.Reshape(x, rowCount(x), -1) }
	loss := graph.MulScalar(SquaredError(flat(m.generate(s, e.residual, codes)), flat(x)), m.Drawing)
	for i, classes := range m.Classes {
		criterion := SquaredError
		if classes > 0 {
			criterion = CrossEntropy
		}
		label, labelled := columnsOf(values, 2*i, 2*i+1), graph.Reshape(columnsOf(values, 2*i+1, 2*i+2), -1)
		loss = graph.Add(loss, graph.Mul(criterion(e.outputs[i], label), labelled))
		loss = graph.Add(loss, m.Penalty.between(e.residual, codes[i]))
	}
	return loss
}

// Residual gives the residual code.
func (m Disentangler) Residual(s Scope, x, _ *Node) *Node { return m.encode(s, x).residual }

// Encode gives the residual code, and then each attribute's value or logits.
func (m Disentangler) Encode(s Scope, x, _ *Node) *Node {
	e := m.encode(s, x)
	return graph.Concatenate(append([]*Node{e.residual}, e.outputs...), 1)
}

// Redraw draws each image from its own residual and attributes, but for those that its values label.
func (m Disentangler) Redraw(s Scope, x, values *Node) *Node {
	e := m.encode(s, x)
	return m.generate(s, e.residual, m.attributes(e, values))
}
