package images

// A network sees a pixel, a byte p, as p/PixelMax + Black, so from Black to White.
const (
	PixelMax = 255
	Black    = -0.5
	White    = Black + 1
)

// FromPixel is the value that a network sees for a pixel.
func FromPixel(pixel uint8) float32 { return float32(pixel)/PixelMax + Black }

// ToPixel is the inverse of [FromPixel], neither rounded nor clipped.
func ToPixel(value float32) float32 { return PixelMax * (value - Black) }
