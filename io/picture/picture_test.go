package picture

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/png"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/io/array"
)

// samples writes pictures of every sort, each with Pillow's height, width, channels and values in NAME.want.
const samples = `
import struct, zlib, numpy as np
from PIL import Image, ImageOps
y, x = np.indices((13, 19))
rgba = np.stack([13 * x, 19 * y, 128 + 120 * np.sin(x * y / 9), 255 * (x > 5) - 9 * y * (x > 9)], -1).astype("u1")
colour, deep = Image.fromarray(rgba), Image.fromarray((3001 * x + 77 * y).astype("u2"))
rgb = colour.convert("RGB")
def want(name):
    picture = ImageOps.exif_transpose(Image.open(name))
    grey = picture.mode in ("1", "L", "LA") or picture.mode.startswith("I")
    values = np.atleast_3d(np.array(picture if picture.mode.startswith("I") else picture.convert("L" if grey else "RGB")))
    np.r_[values.shape, values.transpose(2, 0, 1).ravel()].astype("<u2").tofile(name + ".want")
def save(picture, name, **options):
    picture.save(name, **options)
    want(name)
for mode in "1 L LA P RGB RGBA".split():
    save(colour.convert(mode), mode + ".png")
    if mode != "LA":
        save(colour.convert(mode), mode + ".tif", compression="tiff_lzw" if mode != "1" else "group4")
save(rgb, "keyed.png", transparency=(0, 0, 128))
save(rgb.convert("L"), "keyed-grey.png", transparency=15)
save(deep, "deep.png"); save(deep, "deep.tif"); save(deep, "deep-keyed.png", transparency=0)
chunk = lambda name, data: struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
for kind, channels in (2, 3), (6, 4):
    rows = b"".join(b"\0" + (row[:, :channels].astype("u2") * 256 + 99).astype(">u2").tobytes() for row in rgba)
    with open(f"48-{kind}.png", "wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", struct.pack(">IIBBBBB", 19, 13, 16, kind, 0, 0, 0)) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b""))
    want(f"48-{kind}.png")
for subsampling in 0, 1, 2:
    save(rgb, f"{subsampling}.jpg", subsampling=subsampling, quality=90)
save(rgb, "progressive.jpg", progressive=True); save(rgb.convert("L"), "L.jpg"); save(rgb.convert("CMYK"), "CMYK.jpg")
save(rgb.crop((0, 0, 1, 1)), "dot.jpg"); save(rgb, "misnamed.png", format="JPEG")
save(rgb, "lossy.webp"); save(colour, "lossy-alpha.webp"); save(colour, "lossless.webp", lossless=True, exact=True)
for orientation in range(10):
    exif = Image.Exif()
    exif[274] = orientation
    save(rgb, f"turn{orientation}.png", exif=exif)
    if orientation in (3, 6):
        for extension in "jpg", "tif", "webp":
            save(rgb, f"turn{orientation}.{extension}", exif=exif)
        save(deep, f"turn{orientation}-deep.png", exif=exif)
rgb.save("bad.gif"); colour.convert("F").save("bad-float.tif"); rgb.save("bad-moving.webp", save_all=True, append_images=[rgb.rotate(9)])
`

func read(path string, format Format) (*Picture, error) {
	f, err := Open(path)
	if err != nil {
		return nil, err
	}
	if format == (Format{}) {
		format = f.Format
	}
	return f.Decode(format)
}

// compare gives the largest and the mean difference from the values of one channel after another.
func compare(p *Picture, want []float32) (most, mean float64) {
	values := make([]float32, p.Width*p.Height)
	for c := range p.Channels {
		p.Floats(c, values)
		for i, v := range values {
			gap := math.Abs(float64(v - want[c*len(values)+i]))
			most, mean = max(most, gap), mean+gap/float64(len(want))
		}
	}
	return most, mean
}

func TestEverySortMatchesPillow(t *testing.T) {
	testenv.Files(t, "samples", samples, func(dir string) {
		answers, _ := filepath.Glob(filepath.Join(dir, "*.want"))
		if len(answers) < 45 {
			t.Fatalf("only %d answers", len(answers))
		}
		for _, answer := range answers {
			path := strings.TrimSuffix(answer, ".want")
			data, _ := os.ReadFile(answer)
			want := make([]float32, len(data)/2)
			array.Decode(want, data, array.Type{Kind: array.Uint, Size: 2})
			p, err := read(path, Format{})
			if err != nil || [3]float32(want) != [3]float32{float32(p.Height), float32(p.Width), float32(p.Channels)} {
				t.Errorf("%s: got %v, error %v; want the shape %v", filepath.Base(path), p, err, want[:3])
				continue
			}
			// JPEG leaves the rounding of its cosine transform to the decoder.
			most, mean := compare(p, want[3:])
			if f, _ := Open(path); most > 3 || mean > 0.5 || most > 0 && (f.codec == pngCodec || f.codec == tiffCodec) {
				t.Errorf("%s differs from Pillow by up to %v, and by %.2f on average", filepath.Base(path), most, mean)
			}
		}
		for name, words := range map[string]string{"bad.gif": "is not a PNG", "bad-float.tif": "save it as PNG", "bad-moving.webp": "no still WebP", "none.png": "no such file"} {
			_, err := read(filepath.Join(dir, name), Format{})
			testenv.WantError(t, err, name, words)
		}
		checkDamage(t, answers)
	})
}

// checkDamage cuts each file short, which must fail or change nothing, and changes bytes, which must not panic.
func checkDamage(t *testing.T, answers []string) {
	random, path := rand.New(rand.NewPCG(1, 1)), filepath.Join(t.TempDir(), "damaged")
	for _, answer := range answers {
		data, _ := os.ReadFile(strings.TrimSuffix(answer, ".want"))
		for try := range 12 {
			damaged := bytes.Clone(data)
			if try < 2 {
				damaged = damaged[:random.IntN(len(data)/3)]
			} else {
				damaged[random.IntN(min(len(data), 200))] ^= 1 << random.IntN(4)
			}
			if err := os.WriteFile(path, damaged, 0o666); err != nil {
				t.Fatal(err)
			}
			if f, err := Open(path); err == nil && f.Width*f.Height < 1<<16 {
				if _, err := f.Decode(f.Format); err == nil && try < 2 {
					t.Errorf("a third of %s was read", filepath.Base(answer))
				}
			}
		}
	}
}

func TestPhotographsMatchPillow(t *testing.T) {
	paths, _ := filepath.Glob(testenv.Shared(t, "data", "photos") + "/*/000*.jpg")
	for mode, format := range map[string]Format{"RGB": {Channels: 3}, "L": {Channels: 1}} {
		data := testenv.Python(t, `
import sys, numpy as np
from PIL import Image
for path in sys.argv[2:]:
    sys.stdout.buffer.write(np.atleast_3d(np.array(Image.open(path).convert(sys.argv[1]))).transpose(2, 0, 1).tobytes())`, append([]string{mode}, paths...)...)
		want := make([]float32, 32*32*format.Channels)
		for i, path := range paths {
			p, err := read(path, format)
			if err != nil {
				t.Fatal(err)
			}
			array.Decode(want, data[i*len(want):], array.Uint8)
			if most, mean := compare(p, want); most > 3 || mean > 0.2 {
				t.Errorf("%s as %s differs from Pillow by up to %v, and by %.2f on average", path, mode, most, mean)
			}
		}
	}
}

func TestAHugeHeaderIsRefused(t *testing.T) {
	var file bytes.Buffer
	if err := png.Encode(&file, image.NewGray(image.Rect(0, 0, 1, 1))); err != nil {
		t.Fatal(err)
	}
	data, path := file.Bytes(), filepath.Join(t.TempDir(), "huge.png")
	binary.BigEndian.PutUint32(data[16:], 60000)
	binary.BigEndian.PutUint32(data[20:], 50000)
	binary.BigEndian.PutUint32(data[29:], crc32.ChecksumIEEE(data[12:29]))
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
	_, err := Open(path)
	testenv.WantError(t, err, "huge.png", "claims 60000 × 50000 pixels")
}
