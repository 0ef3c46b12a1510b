// Opens each file as ImageJ's File > Open does. Beside it go what ImageJ found, as JSON, and the
// calibrated values, as big-endian doubles in the order of ImageJ's stack. A file that ImageJ
// cannot open gets neither.
import ij.ImagePlus;
import ij.io.Opener;
import ij.measure.Calibration;
import ij.process.ImageProcessor;
import java.io.BufferedOutputStream;
import java.io.DataOutputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

public class OpenInImageJ {
    static void saveValues(ImagePlus image, String path) throws IOException {
        try (var out = new DataOutputStream(new BufferedOutputStream(new FileOutputStream(path)))) {
            for (int n = 1; n <= image.getStackSize(); n++) {
                ImageProcessor plane = image.getStack().getProcessor(n);
                for (int i = 0; i < plane.getPixelCount(); i++)
                    if (image.getBitDepth() == 24)
                        for (int shift = 16; shift >= 0; shift -= 8)
                            out.writeDouble(plane.get(i) >> shift & 255);
                    else
                        out.writeDouble(image.getCalibration().getCValue(plane.getf(i)));
            }
        }
    }

    static String describe(ImagePlus image) {
        Calibration scale = image.getCalibration();
        double[] spacing = {scale.pixelWidth, scale.pixelHeight, scale.pixelDepth};
        double[] origin = {scale.getX(0), scale.getY(0), scale.getZ(0)};
        return String.format(
            "{\"xyczt\": %s, \"spacing\": %s, \"origin\": %s, \"unit\": \"%s\", \"time_step\": %s, "
                + "\"colour_of_1\": %s}",
            Arrays.toString(image.getDimensions()), Arrays.toString(spacing),
            Arrays.toString(origin), scale.getUnit(), scale.frameInterval,
            image.getProcessor().getColorModel().getRGB(1) & 0xffffff);
    }

    public static void main(String[] paths) throws IOException {
        for (String path : paths) {
            ImagePlus image = new Opener().openImage(path);
            if (image != null) {
                saveValues(image, path + ".values");
                Files.writeString(Path.of(path + ".json"), describe(image));
            }
        }
    }
}
