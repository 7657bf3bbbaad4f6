"""Has TensorFlow write tensorflow.tfrecord, with the features of its ImageNet converter."""

from pathlib import Path

import tensorflow as tf
from tensorflow import train

SAMPLES = [
    (1, (200, 100, 50), tf.io.encode_jpeg),
    (300, (90,), lambda pixels: tf.io.encode_jpeg(pixels, progressive=True)),
    (1000, (10, 20, 250), tf.io.encode_png),
]

with tf.io.TFRecordWriter(str(Path(__file__).with_name("tensorflow.tfrecord"))) as writer:
    for label, colour, encode in SAMPLES:
        image = encode(tf.constant([[colour] * 24] * 16, tf.uint8)).numpy()
        texts = {"encoded": image, "format": b"JPEG", "class/synset": b"n01440764", "class/text": b"tench"}
        numbers = {"height": [16], "width": [24], "class/label": [label], "object/bbox/label": [label, label]}
        features = {name: train.Feature(bytes_list={"value": [text]}) for name, text in texts.items()}
        features |= {name: train.Feature(int64_list={"value": value}) for name, value in numbers.items()}
        features["object/bbox/xmin"] = train.Feature(float_list={"value": [0.1, 0.5]})
        named = {f"image/{name}": feature for name, feature in features.items()}
        writer.write(train.Example(features={"feature": named}).SerializeToString())
