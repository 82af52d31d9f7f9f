"""An MQTT client that visits a lab's broker with the login of one of its roles."""

import queue
import threading

from paho.mqtt.client import CallbackAPIVersion, Client

from bandshare_protocol.roles.runner import new_client_id


class Visitor:
    def __init__(self, lab, role, will=None, listens=False):
        self.id, self.inbox, answers = new_client_id(), queue.Queue(), queue.Queue()
        self.client = client = Client(CallbackAPIVersion.VERSION2, self.id, reconnect_on_failure=False)
        if role:
            client.username_pw_set(lab.roles[role].login.username, lab.roles[role].login.password)
        if will:
            client.will_set(will, "forged", 1, retain=True)
        subscribed = threading.Event()
        client.on_connect = lambda _, __, ___, code, ____: answers.put(not code.is_failure)
        client.on_disconnect = lambda *_: answers.put(False)
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _, __, message: self.inbox.put((message.topic, message.payload.decode()))
        client.connect("127.0.0.1", lab.port)
        client.loop_start()
        lab.callback(client.disconnect)
        self.admitted = answers.get(timeout=60)
        if listens:
            client.subscribe("#", 1)
            assert subscribed.wait(60)

    def say(self, *topics, text="hello", retain=False):
        for topic in topics:
            self.client.publish(topic, text, 1, retain).wait_for_publish(60)

    def topics_until(self, text):
        return [topic for topic, _ in iter(lambda: self._next(text), None)]

    def _next(self, text):
        message = self.inbox.get(timeout=60)
        return None if message[1] == text else message
