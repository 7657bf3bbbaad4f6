"""TensorFlow's side of the training benchmark: the same layers in Keras, with oneDNN on."""

import os

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"

import keras
import tensorflow as tf
from keras import layers

from tests.bench.peer import parse_options, print_rate, seconds_for


def convolution(x, channels, size, stride=1, pad=0, **more):
    if stride == 1 and 2 * pad + 1 == size:
        return layers.Conv2D(channels, size, padding="same", **more)(x)
    return layers.Conv2D(channels, size, stride, **more)(layers.ZeroPadding2D(pad)(x) if pad else x)


def plain(side, channels, convolutions, pool, hidden, classes):
    """Each convolution is its arguments, and whether a pool follows."""
    x = images = keras.Input((side, side, channels))
    for *arguments, pooled in convolutions:
        x = convolution(x, *arguments, activation="relu")
        x = layers.MaxPool2D(pool, 2)(x) if pooled else x
    x = layers.Flatten()(x)
    for features in hidden:
        x = layers.Dense(features, activation="relu")(x)
    return keras.Model(images, layers.Dense(classes)(x))


def resnet50():
    """Version 1.5, which Keras does not have."""

    def unit(x, *arguments):
        return layers.BatchNormalization()(convolution(x, *arguments, use_bias=False))

    images = keras.Input((224, 224, 3))
    x = layers.MaxPool2D(3, 2, "same")(layers.ReLU()(unit(images, 64, 7, 2, 3)))
    for stage, blocks in enumerate((3, 4, 6, 3)):
        for block in range(blocks):
            width, stride = 64 << stage, 2 if stage and not block else 1
            y = layers.ReLU()(unit(layers.ReLU()(unit(x, width, 1)), width, 3, stride, 1))
            x = layers.ReLU()(unit(y, 4 * width, 1) + (x if block else unit(x, 4 * width, 1, stride)))
    return keras.Model(images, layers.Dense(1000)(layers.GlobalAveragePooling2D()(x)))


ALEXNET = [
    (64, 11, 4, 2, True),
    (192, 5, 1, 2, True),
    (384, 3, 1, 1, False),
    (256, 3, 1, 1, False),
    (256, 3, 1, 1, True),
]
MODELS = {
    "mnist-cnn": lambda: plain(28, 1, [(width, 3, 1, 1, True) for width in (32, 64, 128)], 2, [256], 10),
    "alexnet": lambda: plain(224, 3, ALEXNET, 3, [4096, 4096], 1000),
    "vgg16": lambda: keras.applications.VGG16(weights=None, classifier_activation=None),
    "resnet50": resnet50,
    "inception3": lambda: keras.applications.InceptionV3(weights=None, classifier_activation=None),
}

options = parse_options("--xla")
model = MODELS[options.model]()
optimizer = (
    keras.optimizers.Adam(options.lr)
    if options.optimizer == "adam"
    else keras.optimizers.SGD(options.lr, 0.9)
)
batch = tf.random.uniform((options.batch_size, *model.input_shape[1:]))
labels = tf.random.uniform((options.batch_size,), maxval=model.output_shape[-1], dtype=tf.int32)


@tf.function(jit_compile=options.xla)
def step():
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(
            tf.nn.sparse_softmax_cross_entropy_with_logits(labels, model(batch, training=True))
        )
    optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
    return loss


print_rate(seconds_for(lambda: float(step()), options), options)
