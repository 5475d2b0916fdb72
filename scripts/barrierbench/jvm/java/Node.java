/** Takes 32 bytes at either pointer width, as the model's objects do. */
final class Node {
    int number;
    long padding;
    Node reference;
}
