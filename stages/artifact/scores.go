package artifact

import "github.com/dcid/dcid/pipeline"

// Scores compare one estimate Ẑ, or each of a grid, with the true factors.
type Scores struct{ *pipeline.Input }

// Sort implements [pipeline.Typed].
func (Scores) Sort() pipeline.Sort { return whole(SortScores) }

// ScoresFile holds one estimate's score, and GridScoresFile a grid's.
var (
	ScoresFile     = Records[Score]{"scores.parquet"}
	GridScoresFile = Records[GridScore](ScoresFile)
)

// A Score is an [analysis.ICM], with the number of Ẑ's columns.
type Score struct {
	ICM             float64 `column:"icm"`
	Informativeness float64 `column:"informativeness"`
	Compactness     float64 `column:"compactness"`
	Minimality      float64 `column:"minimality"`
	Leak            float64 `column:"leak"`
	Components      int     `column:"components"`
}

// A GridScore is the score of one [GridPoint].
type GridScore struct {
	Setting string `column:"setting,optional"`
	Score
}

// Read gives a score for each point of the grid, or one without a setting.
func (s Scores) Read() ([]GridScore, error) { return GridScoresFile.read(s.Input) }
