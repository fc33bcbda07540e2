package artifact

// DependenceFile says how much dependence a penalty has left, on the test rows if there are enough.
const DependenceFile = "dependence.parquet"

// Each use of the penalty has its own rows in [DependenceFile].
var (
	PairDependenceFile      = Records[PairDependence]{DependenceFile}
	NuisanceDependenceFile  = Records[NuisanceDependence]{DependenceFile}
	AttributeDependenceFile = Records[AttributeDependence]{DependenceFile}
)

// Dependence is a distance correlation and its bias-corrected form, on so many rows.
type Dependence struct {
	DCor  float64 `column:"dcor"`
	RStar float64 `column:"rstar"`
	Rows  int     `column:"rows"`
}

// Probed is how well a probe reads a variable from features, on rows that it did not learn from: its accuracy
// for classes, or R² for a number. Chance is the share of the largest class, or 0. Both are NaN without a probe.
type Probed struct {
	Probe  float64 `column:"probe"`
	Chance float64 `column:"chance"`
}

// PairDependence is that between the networks of a [NetworkPair].
type PairDependence struct {
	Part string `column:"part"`
	Dependence
}

// NuisanceDependence is that between a network's layer and what it should be independent of.
type NuisanceDependence struct {
	Against string `column:"against"`
	Part    string `column:"part"`
	Dependence
	Probed
}

// AttributeDependence is that between a [Disentangler]'s residual and an attribute, with how well the attribute is read.
type AttributeDependence struct {
	Attribute string  `column:"attribute"`
	Part      string  `column:"part"`
	R2        float64 `column:"r2"`
	Accuracy  float64 `column:"accuracy"`
	Dependence
	Probed
	// Edits is the share of edited images in which a second network sees the value that
	// was asked for. Judge is the share of real images in which it sees the true one.
	Edits float64 `column:"edits"`
	Judge float64 `column:"judge"`
}
