package losses

import (
	"fmt"

	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/nn"
)

// A Disentangler is an encoder, which reads named attributes and a residual code
// from an image, and a generator, which draws the image again from both.
//
// A row has two values for each attribute: its label, which is a standardised
// number or a class's number, and then 1 if it is labelled or else 0.
type Disentangler struct {
	// Spec is the encoder. Its Outputs is the size of the residual code.
	Spec arch.Spec
	// Classes has each attribute's number of classes, or 0 for a number.
	Classes []int
	// Penalty is between the residual and each attribute. Its Tap is not used.
	Penalty Penalty
	// Drawing is the weight of the reconstruction's mean squared error.
	Drawing float64
}

// An encoding is what the encoder reads from a batch.
type encoding struct {
	residual *nn.Node
	// outputs has each attribute's value or logits.
	outputs []*nn.Node
}

func (m Disentangler) encode(s nn.Scope, x *nn.Node) (e encoding) {
	s = s.In("encoder")
	features := m.Spec.Encode(s, x)
	e.residual = s.In("residual").Standardize(s.In("residual").Linear(features, m.Spec.Outputs))
	for i, classes := range m.Classes {
		e.outputs = append(e.outputs, s.In(fmt.Sprint("attribute", i+1)).Linear(features, max(1, classes)))
	}
	return e
}

// attributes gives each attribute's code: its label where there is one, and else
// the encoder's prediction. Only the labels train that prediction, so that the
// encoder cannot pass anything else to the generator through it.
func (m Disentangler) attributes(e encoding, values *nn.Node) (codes []*nn.Node) {
	for i, classes := range m.Classes {
		label, labelled, predicted := nn.Columns(values, 2*i, 2*i+1), nn.Columns(values, 2*i+1, 2*i+2), e.outputs[i]
		if classes > 0 {
			label, predicted = nn.OneHot(label, classes), graph.Softmax(predicted)
		}
		codes = append(codes, graph.StopGradient(graph.Add(graph.Mul(label, labelled), graph.Mul(predicted, graph.OneMinus(labelled)))))
	}
	return codes
}

func (m Disentangler) generate(s nn.Scope, residual *nn.Node, attributes []*nn.Node) *nn.Node {
	return m.Spec.Generate(s.In("generator"), graph.Concatenate(append([]*nn.Node{residual}, attributes...), 1))
}

// Loss is the reconstruction error, the errors on the row's labels, and the penalties.
func (m Disentangler) Loss(s nn.Scope, x, values *nn.Node) *nn.Node {
	e := m.encode(s, x)
	codes := m.attributes(e, values)
	loss := graph.MulScalar(SquaredError(nn.Flatten(m.generate(s, e.residual, codes)), nn.Flatten(x)), m.Drawing)
	for i, classes := range m.Classes {
		criterion := SquaredError
		if classes > 0 {
			criterion = CrossEntropy
		}
		label, labelled := nn.Columns(values, 2*i, 2*i+1), graph.Reshape(nn.Columns(values, 2*i+1, 2*i+2), -1)
		loss = graph.Add(loss, graph.Mul(criterion(e.outputs[i], label), labelled))
		loss = graph.Add(loss, m.Penalty.between(e.residual, codes[i]))
	}
	return loss
}

// Residual gives the residual code.
func (m Disentangler) Residual(s nn.Scope, x, _ *nn.Node) *nn.Node { return m.encode(s, x).residual }

// Encode gives the residual code, and then each attribute's value or logits.
func (m Disentangler) Encode(s nn.Scope, x, _ *nn.Node) *nn.Node {
	e := m.encode(s, x)
	return graph.Concatenate(append([]*nn.Node{e.residual}, e.outputs...), 1)
}

// Redraw draws each image from its own residual and attributes, but for those that its values label.
func (m Disentangler) Redraw(s nn.Scope, x, values *nn.Node) *nn.Node {
	e := m.encode(s, x)
	return m.generate(s, e.residual, m.attributes(e, values))
}
